from django.urls import path

from chat.api import conversations, handoff, panel, turns

urlpatterns = [
    path("conversations/", conversations.Conversations.as_view()),
    path("conversations/<uuid:id>/", conversations.OneConversation.as_view()),
    path("conversations/<uuid:id>/events/", conversations.Events.as_view()),
    path("conversations/<uuid:id>/messages/", turns.Messages.as_view()),
    path("conversations/<uuid:id>/hand-off/", handoff.HandOff.as_view()),
    path("conversations/<uuid:id>/hand-back/", handoff.HandBack.as_view()),
    path("conversations/<uuid:id>/replies/", handoff.Reply.as_view()),
    path("conversations/<uuid:id>/typing/", handoff.Typing.as_view()),
    path("panel-tokens/", panel.PanelTokens.as_view()),
    path("panel-tokens/revoke/", panel.RevokePanelTokens.as_view()),
    path("handoffs/", handoff.Queue.as_view()),
    path("turns/<uuid:id>/stop/", turns.Stop.as_view()),
    path("turns/<uuid:id>/redo/", turns.Redo.as_view()),
    path("turns/<uuid:id>/select/", turns.Select.as_view()),
    path("turns/<uuid:id>/rating/", turns.Rate.as_view()),
]
