from flows.pipelines import Pipeline

PIPELINE = Pipeline(
    name="poems",
    commands=("poems.commands:poems",),
    settings="poems.settings:PoemSettings",
    deployments="poems.operations:deployments",
    doctor="poems.operations:checks",
    desk="poems.desk:PoemDesk",
)
