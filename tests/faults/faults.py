"""Each fault says which moments suit it, strikes a run that is held at one, and judges how that ends."""

import os
import resource
import shutil
import signal
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psycopg

from tasks.common.storage import LocalLocation
from tests.faults.harness import assert_same, ended
from tests.support import servers
from tests.support.commands import stackroom
from tests.support.mounts import every_file, restore_ledger


def assert_ends_clearly(run):
    """A run either gets over a fault, or says what failed and what to do about it."""
    result = ended(run)
    summary = result.expect(result.status if result.status in (0, 2) else 1).summary
    if result.status:
        told = [summary] if summary["status"] == "error" else summary["failures"] + summary["stopped"]
        assert told
        assert all(one["message"] and one["remedy"] for one in told)


class Fault:
    """`flags` join the command. `strike` is left once the run has ended, and then takes the fault away."""

    flags, postgresql = (), False

    def __init__(self, harness, chance):
        self.harness, self.chance = harness, chance

    def suits(self, moment, scene):
        return True

    def judge(self, run, scene, calm):
        assert_ends_clearly(run)
        scene.assert_nothing_is_lost_or_half_made(calm)

    def assert_recovered(self, scene, calm):
        self.harness.assert_is_as_if_undisturbed(scene, calm)


class KillFlow(Fault):
    kind = "flow killed"

    @contextmanager
    def strike(self, run, moment, scene):
        # It cannot get past its next step, so it dies somewhere between the two.
        run.take_one_step()
        time.sleep(self.chance.uniform(0, 0.002))
        run.process.kill()
        time.sleep(0.2)  # for a server to finish what it was asked
        yield

    def judge(self, run, scene, calm):
        assert run.wait() == -signal.SIGKILL
        scene.assert_nothing_is_lost_or_half_made(calm)


class KillFlowOnDask(KillFlow):
    flags = ("--workers=2",)

    def suits(self, moment, scene):
        return moment.role == "worker" and str(self.harness.home / "dask") not in moment.subject


class KillWorker(KillFlowOnDask):
    kind = "worker killed"

    @contextmanager
    def strike(self, run, moment, scene):
        run.take_one_step()
        os.kill(moment.pid, signal.SIGKILL)
        yield

    def judge(self, run, scene, calm):
        """It costs the run nothing."""
        ended(run).expect(0)
        assert_same(scene.outcome(), calm.result)


class Outage(Fault):
    """The server is back either while the run is still trying, or only once it has given up."""

    def suits(self, moment, scene):
        return moment.subject.startswith(self.address(scene))

    def server(self, scene):
        return self.address(scene)

    @contextmanager
    def strike(self, run, moment, scene):
        server = servers.server_at(self.server(scene))
        self.stop(server)
        run.let_go()
        try:
            if self.chance.random() < 0.5:
                run.wait()
            else:
                run.process.join(0.5)
        finally:
            server.start()
            servers.wait_until(lambda: self.is_back(scene), 300)
        yield

    def stop(self, server):
        server.kill()
        server.wait()


class StopS3(Outage):
    kind = "S3 stopped"

    def address(self, scene):
        return self.harness.service("s3_endpoint")

    def suits(self, moment, scene):
        return super().suits(moment, scene) or (moment.verb, scene.pipeline) == ("call", "component")

    def is_back(self, scene):
        return servers.serves_objects(self.address(scene))


class StopPostgresql(Outage):
    kind, postgresql = "PostgreSQL stopped", True

    def address(self, scene):
        return self.harness.service("postgresql")

    def suits(self, moment, scene):
        return moment.verb == "commit"

    def stop(self, server):
        # Its way of crashing: SIGKILL would leave the processes that serve its connections.
        server.send_signal(signal.SIGQUIT)
        server.wait()

    def is_back(self, scene):
        with suppress(psycopg.OperationalError), psycopg.connect(f"{self.address(scene)}/postgres"):
            return True


class StopSolr(Outage):
    kind = "Solr or search stopped"

    def address(self, scene):
        return scene.server

    def is_back(self, scene):
        with suppress(httpx.HTTPError):
            return all(httpx.get(f"{core}/select?q=*:*").is_success for core in scene.cores)


class StopSearch(StopSolr):
    def address(self, scene):
        return scene.address

    def server(self, scene):
        return scene.server

    def is_back(self, scene):
        with suppress(httpx.HTTPError):
            return httpx.get(f"{scene.server}/_cluster/health").json().get("status") == "green"


class FillDisk(Fault):
    """The disk holds the home and the temporary folder, and the root unless that is on S3."""

    kind = "disk full"

    def suits(self, moment, scene):
        return moment.verb in ("write", "commit")

    @contextmanager
    def strike(self, run, moment, scene):
        ballast = self.harness.folder / "ballast"
        if os.path.ismount(self.harness.folder):
            ballast.write_bytes(bytes(shutil.disk_usage(self.harness.folder).free))
        else:
            resource.prlimit(moment.pid, resource.RLIMIT_FSIZE, (0, 0))
        yield
        ballast.unlink(missing_ok=True)


class CloseFolder(Fault):
    """One of the folders above the file that is about to be used."""

    kind = "folder unreadable"

    def suits(self, moment, scene):
        is_inside = moment.subject.startswith(f"{scene.root}/") and moment.subject.count("/") > (
            f"{scene.root}/".count("/")
        )
        return is_inside or (moment.verb, scene.pipeline) == ("call", "component")

    @contextmanager
    def strike(self, run, moment, scene):
        root = Path(scene.root.path)
        above = [one for one in Path(moment.subject).parents if root in one.parents and one.is_dir()]
        folder = self.chance.choice(above or sorted(root.glob("*/")))
        # By its descriptor, since the run may yet rename it.
        descriptor = os.open(folder, os.O_RDONLY)
        os.chmod(descriptor, 0)
        try:
            yield
        finally:
            os.chmod(descriptor, 0o755)
            os.close(descriptor)


class ChangeSource(Fault):
    """Writes over a source in place, as an upload that was still open would."""

    kind = "source changed"

    def suits(self, moment, scene):
        path = moment.subject.partition("?")[0]
        is_delivered = not {"resources", "archive", "web", "ready", ".staging"} & {*path.split("/")}
        return moment.verb == "read" and path.endswith(f"/{scene.source}") and is_delivered

    @contextmanager
    def strike(self, run, moment, scene):
        source = scene.root / moment.subject.partition("?")[0].partition("/root/")[2]
        if self.chance.random() < 0.5:  # or else between its listing and its opening
            next(run.moments())
        if isinstance(source, LocalLocation):
            Path(source.path).write_bytes(scene.changed)
        else:
            source.write_bytes(scene.changed)
        yield

    def judge(self, run, scene, calm):
        assert_ends_clearly(run)

    def assert_recovered(self, scene, calm):
        scene.assert_the_change_is_taken_whole(calm)
        assert self.harness.leftovers(scene) == []


class RunTwice(Fault):
    kind = "two runs"

    @contextmanager
    def strike(self, run, moment, scene):
        with self.harness.start(scene) as second:
            steps = self.chance.randrange(1, 40)
            for _ in zip(range(steps), second.moments(seconds=2), strict=False):
                pass
            second.let_go()
            yield
            self.second = ended(second)

    def judge(self, run, scene, calm):
        """Between them they do the work once."""
        shares = [one.expect(0).counts.get(scene.work, 0) for one in (ended(run), self.second)]
        assert sorted(shares) == [0, calm.counts[scene.work]]
        assert_same(scene.outcome(), calm.result)


class OpenSource(Fault):
    """A program has a source open for writing until the run has ended."""

    kind = "source open for writing"
    suits = ChangeSource.suits

    @contextmanager
    def strike(self, run, moment, scene):
        with open(moment.subject, "ab") as upload:
            yield
            assert os.fstat(upload.fileno()).st_nlink, "the upload would go on into a deleted file"


class EmptyRoot(Fault):
    """A mount drops, and leaves an empty folder. What is written there is hidden once the mount is back."""

    kind = "root emptied"

    def suits(self, moment, scene):
        return moment.subject.startswith(f"{scene.root}/")

    @contextmanager
    def strike(self, run, moment, scene):
        root, away = Path(scene.root.path, self.chance.choice(scene.roots)), self.harness.folder / "unmounted"
        print(f"Emptied {root}")
        root.rename(away)
        root.mkdir()
        yield
        shutil.rmtree(root)
        away.rename(root)

    def assert_recovered(self, scene, calm):
        """A package whose deposit was hidden is loaded once more, so only what was at stake is compared."""
        self.harness.run(scene)
        scene.assert_the_work_is_done(calm)


class AliasRoot(KillFlow):
    """After a kill, one root is another under a second path."""

    kind = "root aliased"

    def judge(self, run, scene, calm):
        super().judge(run, scene, calm)
        root, other = (Path(scene.root.path, name) for name in self.chance.sample(scene.roots, 2))
        root.rename(away := self.harness.folder / "away")
        root.symlink_to(other)
        before = every_file(scene.root)
        assert "a folder of its own" in self.harness.run(scene, status=2).err
        assert every_file(scene.root) == before
        root.unlink()
        away.rename(root)


class LoseLedger(KillFlow):
    """The ledger goes with the killed run."""

    kind = "ledger lost"

    def backup(self, scene):
        return {}

    def judge(self, run, scene, calm):
        super().judge(run, scene, calm)
        restore_ledger(self.backup(scene))
        assert "stackroom rebuild" in self.harness.run(scene, status=2).err
        stackroom("rebuild", *scene.places)

    def assert_recovered(self, scene, calm):
        """Its histories start anew, so only what was at stake is compared."""
        self.harness.run(scene)
        scene.assert_the_work_is_done(calm)


class RestoreLedger(LoseLedger):
    """It comes back from a backup that is older than the scene's last work."""

    kind = "older ledger"

    def backup(self, scene):
        return scene.older_ledger
