from django.urls import path

from skills.api import audit, calls, catalogue

urlpatterns = [
    path("skills/", catalogue.Skills.as_view()),
    path("skills/<str:name>/", catalogue.OneSkill.as_view()),
    path("skills/<str:name>/invoke/", calls.Invoke.as_view()),
    path("skills/<str:name>/preview/", catalogue.Preview.as_view()),
    path("domains/", catalogue.Domains.as_view()),
    path("route/", catalogue.RouteMessage.as_view()),
    path("calls/", calls.Calls.as_view()),
    path("calls/<uuid:id>/", calls.OneCall.as_view()),
    *(
        path(f"calls/<uuid:id>/{action}/", calls.Decide.as_view(verb=action))
        for action in ("approve", "decline", "cancel")
    ),
    path("calls/<uuid:id>/answer/", calls.Answer.as_view()),
    path("calls/<uuid:id>/callback/<str:token>/", calls.Callback.as_view(), name="call-callback"),
    path("usage/", audit.Usage.as_view()),
    path("audit/", audit.Audit.as_view()),
]
