from django.urls import path

from chat.views import account, pages

urlpatterns = [
    path("", pages.chat, name="chat"),
    path("c/<uuid:id>/", pages.chat, name="conversation"),
    path("c/<uuid:id>/export.md", pages.download, {"kind": "md"}),
    path("c/<uuid:id>/export.json", pages.download, {"kind": "json"}),
    path("panel/", pages.panel, name="panel"),
    path("waiting/", pages.waiting, name="waiting"),
    path("support/", pages.support, name="support"),
    path("account/", account.page, name="account"),
    path("account/data.json", account.download, name="account-data"),
    path("audit/samples/", pages.sample_history, name="audit-samples"),
]
