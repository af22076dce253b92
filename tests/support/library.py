"""A real web service that writes its own OpenAPI document. Usage: python library.py PORT"""

import sys

import uvicorn
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, Field

app = FastAPI(title="Library")
loans = {7: {"id": 7, "book": "Middlemarch", "weeks": 2}}


class NewLoan(BaseModel):
    book: str = Field(description="The title.")
    weeks: int | None = Field(None, ge=1, le=8)


@app.get("/loans/{loan_id}", operation_id="getLoanById", tags=["Loans"])
def get_loan(loan_id: int):
    """Look up one loan of a book by its number."""
    if loan_id not in loans:
        raise HTTPException(404, "There is no such loan.")
    return loans[loan_id]


@app.post("/loans", operation_id="borrowBook", tags=["Loans"], status_code=201)
def borrow(loan: NewLoan):
    """Borrow a book."""
    number = max(loans) + 1
    loans[number] = {"id": number, **loan.model_dump()}
    return loans[number]


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), log_level="error")
