from django.apps import AppConfig


class LibraryConfig(AppConfig):
    name = "library"
    chat_starters = ["What are your opening hours?"]
    chat_notice = "The library is closed on Sundays."
