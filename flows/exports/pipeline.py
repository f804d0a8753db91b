"""The parts of the exports pipeline, which publishes specimen records as Darwin Core."""

from flows.pipelines import Pipeline

PIPELINE = Pipeline(
    name="exports",
    commands=("flows.exports.commands:export",),
    settings="tasks.exports.settings:ExportSettings",
    deployments="flows.exports.deployments:deployments",
    doctor="flows.exports.doctor:checks",
    demo="flows.exports.demo:ExportDemo",
    desk="flows.exports.desk.part:ExportDesk",
    folders="flows.exports.folders:ExportFolders",
    holdings="tasks.exports.holdings:ExportHoldings",
    folder_flags={"out": "A folder that exports are published in."},
    folder_roles=("exports",),
    types_not_restarted=("export",),
)
