"""The parts of the builder, which loads METS packages into an archive, a catalogue and a public site."""

from flows.pipelines import Pipeline

PIPELINE = Pipeline(
    name="builder",
    commands=("flows.builder.commands.group:builder",),
    settings="tasks.builder.settings:BuilderSettings",
    deployments="flows.builder.deployments:deployments",
    doctor="flows.builder.doctor:checks",
    demo="flows.builder.demo:BuilderDemo",
    desk="flows.builder.desk.part:BuilderDesk",
    folders="flows.builder.folders:BuilderFolders",
    holdings="tasks.builder.holdings:BuilderHoldings",
    folder_flags={"library": "The root of a whole set-up of the builder."},
    folder_roles=("resources", "web", "archive", "deleted", "processing", "failures"),
    types_not_restarted=("digital_item",),
)
