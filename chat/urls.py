from django.urls import path

from chat import account, views

urlpatterns = [
    path("", views.chat, name="chat"),
    path("c/<uuid:id>/", views.chat, name="conversation"),
    path("c/<uuid:id>/export.md", views.download, {"kind": "md"}),
    path("c/<uuid:id>/export.json", views.download, {"kind": "json"}),
    path("panel/", views.panel, name="panel"),
    path("waiting/", views.waiting, name="waiting"),
    path("support/", views.support, name="support"),
    path("account/", account.page, name="account"),
    path("account/data.json", account.download, name="account-data"),
    path("audit/samples/", views.sample_history, name="audit-samples"),
]
