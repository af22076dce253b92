from typing import Annotated, Literal

from pydantic import Field

from skills import Context, Lookup, Param, Pending, Result, SkillError, skill

SHELF = {"9780141439518": 2, "9780000000002": 0}
Isbn = Annotated[
    str,
    Field(description="13 digits.", pattern=r"^\d{13}$"),
    Param(title={"en": "ISBN", "zh": "书号"}, lookup=Lookup("list_books", "books", "isbn", "title")),
]
Branch = Annotated[Literal["north", "south"], Param(labels={"north": {"zh": ["北馆"]}})]


@skill
def list_books():
    """List the books that the library owns."""
    return {"books": [{"isbn": isbn, "title": f"Book {isbn}"} for isbn in SHELF]}


@skill(
    domain="library",
    title={"en": "Find a book", "zh": "找书"},
    when="The user asks whether a book is on the shelf.",
    when_not="The user wants to borrow it.",
    cautions="Doesn't count copies on order.",
    examples=["Is 9780141439518 on the shelf?"],
    level="atomic",
    priority=1,
    timeout=30,
)
def find_book(isbn: Isbn, branch: Branch = "south") -> Result:
    """Look up how many copies of a book are on the shelf."""
    if isbn not in SHELF:
        raise SkillError(f"No book has the ISBN {isbn}.", code="not_found", retriable=False)
    return Result(f"{SHELF[isbn]} on the shelf.", data={"copies": SHELF[isbn]})


def describe_reservation(isbn):
    return f"Reserve {isbn}?"


@skill(domain="library", effect="write", approval=True, idempotent=True, confirm=describe_reservation)
def reserve_book(isbn: Isbn) -> str:
    """Reserve a book."""
    return f"Reserved {isbn}."


@skill(name="describe_context", description="Describe the context of a call.")
def context(ctx: Context):
    ctx.progress("Looking.")
    ctx.state["visits"] = ctx.state.get("visits", 0) + 1
    return {
        "user": ctx.user.username,
        "external_id": ctx.external_id,
        "language": ctx.language,
        "zone": str(ctx.now.tzinfo),
        "has_key": bool(ctx.idempotency_key),
        "visits": ctx.state["visits"],
        "step": ctx.call("count_shelves").data,
    }


@skill(internal=True)
def count_shelves():
    """Count the shelves."""
    return {"shelves": 7}


@skill(parameters={"type": "object", "properties": {"n": {"type": "integer"}}}, rate="1/hour", summary_only=True)
async def double(n):
    """Double a number."""
    return Result(str(2 * n), data={"hidden": True})


@skill(groups=["librarians"])
def list_borrowers():
    """List the borrowers."""
    return []


@skill(background=True)
def request_transfer(ctx: Context):
    """Ask another branch for a transfer."""
    ctx.progress(ctx.callback_url())
    return Pending(seconds=600)
