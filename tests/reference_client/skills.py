"""The reference client with the Skills extension."""

import hashlib
import json

from tests.reference_client.client import ReferenceClient
from tests.reference_client.failure import Failure


class SkillsClient(ReferenceClient):
    async def op_connect(self, op):
        answer = await super().op_connect(op)
        self.skills = await self.list_all("skills")
        return answer

    async def op_skill(self, op):
        entry = await self.entry_of(op["uri"])
        result = await self.request("resources/read", {"uri": entry["uri"]})
        text = result["contents"][0]["text"]
        if not (self.has_its_digest(entry, text) and self.has_its_frontmatter(entry, text)):
            raise Failure("format", f"{entry['uri']} does not match its entry.")
        return self.given(result)

    async def entry_of(self, uri):
        listed = next((entry for entry in self.skills if entry["uri"] == uri), None)
        return listed or (await self.request("skills/get", {"uri": uri}))["skill"]

    def has_its_digest(self, entry, text):
        (file,) = [file for file in entry["resources"] if file["uri"] == entry["uri"]]
        return file["digest"] == f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"

    def has_its_frontmatter(self, entry, text):
        """The test skills have one `key: value` on each line."""
        pairs = (line.split(": ", 1) for line in text.split("---\n")[1].splitlines())
        fields = {key: json.loads(value) if value[0] == '"' else value for key, value in pairs}
        return fields == entry["frontmatter"]
