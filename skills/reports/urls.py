from django.urls import path, re_path

from skills.reports import changes, export, keep, overview, remedy, review, sample_progress, saved, skill, trace

urlpatterns = [
    path("", overview.overview, name="audit"),
    re_path(r"^(?P<name>(?:usage|findings)\.(?:csv|json))$", export.export, name="audit-export"),
    path("skills/<str:name>/", skill.skill, name="audit-skill"),
    path("trace/", trace.trace, name="audit-trace"),
    path("act/<str:kind>/", remedy.act, name="audit-act"),
    path("changes/", changes.actions, name="audit-actions"),
    path("changes/<int:number>/reject/", changes.reject, name="audit-reject"),
    path("changes/<int:number>/undo/", changes.undo, name="audit-undo"),
    path("keep/", keep.keep, name="audit-keep"),
    path("review/", review.review_queue, name="audit-review"),
    path("review/<uuid:trace>/", review.review, name="audit-review-one"),
    path("samples/progress/", sample_progress.sample_progress, name="audit-sample-progress"),
    path("saved/", saved.saved, name="audit-saved"),
]
