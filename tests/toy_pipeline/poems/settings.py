from tasks.common.settings import PipelineSettings


class PoemSettings(PipelineSettings):
    table = "poems"

    folder: str = "poems"
    cron: str = "0 3 * * *"
