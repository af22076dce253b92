from django.urls import path, re_path

from skills.audit.pages import acting, reading

urlpatterns = [
    path("", reading.overview, name="audit"),
    re_path(r"^(?P<name>(?:usage|findings)\.(?:csv|json))$", reading.export, name="audit-export"),
    path("skills/<str:name>/", reading.skill, name="audit-skill"),
    path("trace/", reading.trace, name="audit-trace"),
    path("act/<str:kind>/", acting.act, name="audit-act"),
    path("changes/", acting.actions, name="audit-actions"),
    path("keep/", acting.keep, name="audit-keep"),
    path("review/", acting.review_queue, name="audit-review"),
    path("review/<uuid:trace>/", acting.review, name="audit-review-one"),
    path("saved/", acting.saved, name="audit-saved"),
]
