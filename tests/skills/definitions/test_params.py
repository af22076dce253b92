from typing import Annotated, Literal

from skills import Param, skill


def test_a_parameter_with_titles_and_labels_may_be_optional(user, deploy):
    branch_type = Annotated[Literal["north"], Param(title={"zh": "分馆"}, labels={"north": {"zh": ["北馆"]}})]

    @skill
    def find_branch(branch: branch_type | None = None):
        """Find a branch."""
        return branch or "Any."

    deploy()
    assert [user.invoke("find_branch", **given)["summary"] for given in ({}, {"branch": "north"})] == ["Any.", "north"]
    assert user.get("skills/find_branch/").json()["parameters"]["properties"]["branch"]["x-titles"] == {"zh": "分馆"}
