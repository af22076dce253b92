from django.contrib.auth.views import LogoutView
from django.urls import path

from accounts import views
from accounts.sign_in import SignInView

urlpatterns = [
    path("login/", SignInView.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("host/", views.host_sign_in),
    path("welcome/<str:secret>/", views.invitation_page, name="welcome"),
]
