from django.contrib import admin
from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView

urlpatterns = [
    path("", include("chat.urls")),
    path("accounts/", include("accounts.urls")),
    path("i18n/", include("django.conf.urls.i18n")),
    path("admin/", admin.site.urls),
    path("audit/", include("skills.audit.urls")),
    path("api/v1/", include("chat.api.urls")),
    path("api/v1/", include("skills.api.urls")),
    path("api/v1/schema/", SpectacularJSONAPIView.as_view()),
]
