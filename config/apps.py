from django.contrib.admin.apps import AdminConfig


class SkilldeskAdminConfig(AdminConfig):
    default_site = "config.admin_site.SkilldeskAdminSite"
