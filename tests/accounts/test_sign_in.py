from django.test import Client


def attempt(name, password, **meta):
    return Client().post("/accounts/login/", {"username": name, "password": password}, **meta)


def test_guessing_one_password_is_slowed_from_any_address_and_others_still_sign_in(user, operator):
    for person in (user, operator):
        person.user.set_password("right")
        person.user.save()
    assert {attempt("user", "wrong", REMOTE_ADDR=f"10.0.0.{n}").status_code for n in range(10)} == {200}
    refused = attempt(" ｕser", "right")
    assert (refused.status_code, "Too many attempts" in refused.text, int(refused["Retry-After"]) > 0) == (
        429,
        True,
        True,
    )
    assert {attempt("operator", "right").status_code for _ in range(12)} == {302}


def test_trying_many_names_is_slowed_whatever_address_is_claimed():
    codes = [attempt(f"name{n}", "wrong", HTTP_X_FORWARDED_FOR=f"10.0.0.{n}").status_code for n in range(101)]
    assert codes == [200] * 100 + [429]
