"""How an app is installed, here and in the policy lines that the report suggests."""

import tomlkit

from deploy.runtime.steps import SetupStep
from landing.authoring.generate.rules.app import App

MANIFESTS = ("package.json", "package-lock.json")
UNFIT = {
    "E404": "the registry has no such name",
    "E403": "the registry does not give it out",
    "ENOVERSIONS": "it has no release",
    "ETARGET": "it needs a release that does not exist",
    "ERESOLVE": "it does not work with the app's other packages",
    "EBADENGINE": "it does not run on this Node",
    "EBADPLATFORM": "it does not run on this machine",
    "EUNSUPPORTEDPROTOCOL": "its dependencies are not in the registry",
    "EINVALIDTAGNAME": "that is no package's name",
}
"""npm's codes for a package's own fault. Any other is the network's or the machine's."""

# The app is no member of whatever workspace lies above it.
_ALWAYS = ("--ignore-scripts", "--no-workspaces", "--no-audit", "--no-fund")
_ADD = ("--package-lock-only", "--save-exact", "--engine-strict", "--json")
_PORT = 3000


def install(folder: str) -> SetupStep:
    return SetupStep(
        run=("npm", "ci", *_ALWAYS, "--include=dev", "--prefer-offline"),
        cwd=folder,
        inputs=(f"{folder}/package-lock.json",),
        outputs=(f"{folder}/node_modules",),
    )


def add(app: App, package: str, reply: str) -> SetupStep:
    """Pin a package in the manifests. npm's JSON goes to the file `reply`, also if it fails."""
    npm = ("npm", "install", *_ALWAYS, *_ADD, "--omit-lockfile-registry-resolved", "--", package)
    return SetupStep(run=("sh", "-c", '"$@" >"$0" || true', reply, *npm), cwd=app.folder)


def policy_lines(app: App, route: str, has_deploy: bool) -> str:
    """A policy has one process. If it names one already, the app is only built beside it."""
    stack, files = app.stack, [f"{app.folder}/**"]

    def from_root(command: tuple[str, ...]) -> list[str]:
        return [command[0], "--prefix", app.folder, *command[1:]]

    env = {"env": stack.env} if stack.env else {}
    check = {"name": f"build {app.folder[-90:]}", "run": stack.build, "cwd": app.folder}
    process = {
        "command": [*from_root(stack.serve), str(_PORT)],
        "ready": {"http": f"http://127.0.0.1:{_PORT}{route}"},
    }
    tables = {
        "paths": {"ui": files},
        "setup": [install(app.folder).model_dump(exclude_defaults=True)],
        "check": [check | {"tiers": [2, 3], "paths": files} | env],
        "deploy": {"build": [from_root(stack.build)]} | ({} if has_deploy else process | env),
    }
    return tomlkit.dumps(tables)
