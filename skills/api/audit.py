from skills.api.protocol import View


class Usage(View):
    pass


class Audit(View):
    pass
