"""A program written against release 0.1.0. It uses only what that release's docs/api.md promises to keep working.

Don't edit this folder: a failure here means that the product has broken a promise. A checksum guards it.
"""
