from django.urls import path, re_path

from skills.audit.pages import changes, keep, reading, remedy, review, saved

urlpatterns = [
    path("", reading.overview, name="audit"),
    re_path(r"^(?P<name>(?:usage|findings)\.(?:csv|json))$", reading.export, name="audit-export"),
    path("skills/<str:name>/", reading.skill, name="audit-skill"),
    path("trace/", reading.trace, name="audit-trace"),
    path("act/<str:kind>/", remedy.act, name="audit-act"),
    path("changes/", changes.actions, name="audit-actions"),
    path("keep/", keep.keep, name="audit-keep"),
    path("review/", review.review_queue, name="audit-review"),
    path("review/<uuid:trace>/", review.review, name="audit-review-one"),
    path("saved/", saved.saved, name="audit-saved"),
]
