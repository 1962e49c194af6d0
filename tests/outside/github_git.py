"""The stand-in's git objects and pull requests. Its trees are flat: each lists every file by its path."""

import base64
import hashlib
import json

from . import github_shapes as shapes


class Git:
    def __init__(self):
        self.objects, self.branches, self.pulls = {}, {}, []

    def push(self, files, branch="main"):
        tree = self._keep({path: self._blob(content) for path, content in files.items()})
        self.branches[branch] = self._keep({"tree": tree, "message": "Start", "parents": []})

    def files(self, branch):
        tree = self.objects[self.objects[self.branches[branch]]["tree"]]
        return {path: self.objects[sha] for path, sha in tree.items()}

    def answer(self, request, rest, url):
        """The status and the reply. `url` is the repository's."""
        body = request.body
        match request.method, rest.strip("/").split("/", 3):
            case "GET", ["git", "ref", "heads", branch] if branch in self.branches:
                return 200, self._reference(url, branch)
            case "GET", ["git", "commits", sha]:
                return 200, self._commit(url, sha)
            case "GET", ["git", "trees", sha]:
                return 200, self._tree(url, sha)
            case "POST", ["git", "blobs"]:
                return 201, {"sha": self._blob(base64.b64decode(body["content"])), "url": url}
            case "POST", ["git", "trees"]:
                files = self.objects[body["base_tree"]] | {each["path"]: each["sha"] for each in body["tree"]}
                return 201, self._tree(url, self._keep({path: sha for path, sha in files.items() if sha}))
            case "POST", ["git", "commits"]:
                return 201, self._commit(url, self._keep(body))
            case "POST", ["git", "refs"]:
                branch = body["ref"].removeprefix("refs/heads/")
                self.branches[branch] = body["sha"]
                return 201, self._reference(url, branch)
            case "POST", ["pulls"]:
                self.pulls.append(body)
                return 201, self._pull(url, len(self.pulls))
            case "GET", ["pulls"]:
                return 200, [self._pull(url, number + 1) for number in range(len(self.pulls))]
        return 404, {"message": "Not Found"}

    def _blob(self, content):
        sha = hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
        self.objects[sha] = content
        return sha

    def _keep(self, record):
        sha = hashlib.sha1(json.dumps(record).encode()).hexdigest()
        self.objects[sha] = record
        return sha

    def _reference(self, url, branch):
        target = {"type": "commit", "sha": self.branches[branch], "url": url}
        return {"ref": f"refs/heads/{branch}", "node_id": "node", "url": url, "object": target}

    def _tree(self, url, sha):
        entries = self.objects[sha].items()
        tree = [{"path": path, "mode": "100644", "type": "blob", "sha": blob} for path, blob in entries]
        return {"sha": sha, "url": url, "truncated": False, "tree": tree}

    def _commit(self, url, sha):
        record, links = self.objects[sha], {"url": url, "html_url": shapes.WEB}
        author = {"name": "triager", "email": "triager@github.example", "date": "2026-01-01T00:00:00Z"}
        unsigned = dict.fromkeys(["signature", "payload", "verified_at"])
        return links | {
            "sha": sha,
            "node_id": "node",
            "author": author,
            "committer": author,
            "message": record["message"],
            "tree": {"sha": record["tree"], "url": url},
            "parents": [links | {"sha": parent} for parent in record["parents"]],
            "verification": unsigned | {"verified": False, "reason": "unsigned"},
        }

    def _pull(self, url, number):
        """Only the fields that crashlab reads."""
        owner, name = url.split("/")[-2:]
        head = {"label": f"{owner}:{self.pulls[number - 1]['head']}"}
        return {"html_url": f"{shapes.WEB}/{owner}/{name}/pull/{number}", "head": head}
