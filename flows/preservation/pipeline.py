"""The parts of preservation, which keeps verified replicas of every pipeline's Items."""

from flows.pipelines import Pipeline

PIPELINE = Pipeline(
    name="preservation",
    commands=("flows.preservation.commands:preservation",),
    settings="tasks.items.preservation.settings:PreservationSettings",
    deployments="flows.preservation.deployments:deployments",
    doctor="flows.preservation.doctor:checks",
    demo="flows.preservation.demo:PreservationDemo",
    desk="flows.preservation.desk.part:PreservationDesk",
    before_work="flows.preservation.hooks:must_be_their_ledger",
    after_work="flows.preservation.hooks:copy_changes",
)
