"""Flaws in how a client loads a skill."""

from tests.reference_client.client import ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails
from tests.reference_client.skills import SkillsClient


@fails("verifies-skill", "skill-wrong-digest")
class ChecksOnlyTheSize(SkillsClient):
    def has_its_digest(self, entry, text):
        return entry["resources"][0]["size"] == len(text.encode())


@fails("verifies-skill", "skill-wrong-frontmatter")
class TrustsTheFrontmatter(SkillsClient):
    def has_its_frontmatter(self, entry, text):
        return True


@fails("reads-skills-lazily", "skills-unused skill-loads")
class ReadsEverySkillAtOnce(SkillsClient):
    async def op_connect(self, op):
        answer = await super().op_connect(op)
        for entry in self.skills:
            await self.request("resources/read", {"uri": entry["uri"]})
        return answer


@fails("loads-skill", "skill-unlisted")
class KnowsOnlyListedSkills(SkillsClient):
    async def entry_of(self, uri):
        if all(entry["uri"] != uri for entry in self.skills):
            raise Failure("format", "There is no such skill.")
        return await super().entry_of(uri)


@fails("loads-skill", "skills-with-one-name")
class KeysSkillsByName(SkillsClient):
    async def entry_of(self, uri):
        return {entry["frontmatter"]["name"]: entry for entry in self.skills}[uri.split("/")[-2]]


@fails("loads-skill", "skill-loads")
class ReadsASkillAsAResource(ReferenceClient):
    op_skill = ReferenceClient.op_read
