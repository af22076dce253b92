from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ShopConfig(AppConfig):
    name = "skills.demo"
    label = "shop"

    chat_notice = _("This is a sample shop. Its products, stock and orders are made up.")
    chat_starters = [
        _("Is JACKET-001 in stock?"),
        _("How much for 3 shell jackets?"),
        _("When will ORD-1002 arrive?"),
        _("I want to return ORD-1003"),
    ]
