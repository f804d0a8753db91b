from flows.deployments import Deployment, cron
from flows.doctor import Check, check_folder
from poems.counting import count_poems
from poems.settings import PoemSettings


def deployments(settings):
    yield Deployment(count_poems, "nightly", cron(PoemSettings.of(settings).cron, settings, "poems.cron"), {})


def checks(settings, locate):
    yield Check("poems.folder", lambda: check_folder(locate, PoemSettings.of(settings).folder))
