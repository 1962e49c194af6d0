# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "pydantic==2.5.3",
# ]
#
# [tool.uv]
# exclude-newer = "2024-01-15T00:00:00Z"
# ///
from pydantic import BaseModel, root_validator


class Search(BaseModel):
    query: str

    @root_validator
    def has_query(cls, values):
        return values


print(Search(query="kettles"))
