"""Proposals, as an agent would write them."""

import hashlib
import json


def digest(text):
    return None if text is None else hashlib.sha256(text.encode()).hexdigest()


def proposal(project, files, title="Change"):
    """New contents for files, against what trunk holds now. None deletes."""
    listed = [
        {"path": path, "beforeDigest": digest(project.on_trunk(path)), "content": content}
        for path, content in files.items()
    ]
    return {"title": title, "files": listed}


def as_bytes(document):
    return json.dumps(document).encode()
