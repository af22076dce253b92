from django.contrib.auth.views import LogoutView
from django.urls import path

from accounts import views
from accounts.sign_in import SignIn

urlpatterns = [
    path("login/", SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("host/", views.from_host),
    path("welcome/<str:secret>/", views.welcome, name="welcome"),
]
