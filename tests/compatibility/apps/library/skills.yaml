- domain: library
  description: Books, loans and opening hours.
- name: get_opening_hours
  domain: library
  description: Tell the opening hours.
  text: Monday to Saturday, 9:00 to 18:00.
  cases:
    - {message: "What are your opening hours?", skills: [get_opening_hours]}
- name: find_or_reserve_book
  level: business
  description: Find a book, and reserve it when there is no copy.
  parameters: {type: object, properties: {isbn: {type: string}}, required: [isbn]}
  flow:
    - {id: shelf, skill: find_book, with: {isbn: input.isbn, branch: "'north'"}, quiet: true}
    - {id: books, skill: list_books, after: [shelf], optional: true}
    - {id: order, skill: reserve_book, with: {isbn: input.isbn}, if: "shelf.data.copies == `0`"}
