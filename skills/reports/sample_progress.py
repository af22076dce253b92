"""How far the job that adds sample history has come, for the overview's progress bar."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, JsonResponse

from accounts.roles import Role
from skills.models import SampleJob
from skills.staff.pages import role_required


@role_required(Role.REVIEWER)
def sample_progress(request: HttpRequest, user: User) -> HttpResponse:
    job = SampleJob.objects.first() or SampleJob()
    return JsonResponse({"running": job.running, "done": job.done, "total": job.total})
