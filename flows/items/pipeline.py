"""The parts that work on every pipeline's Items: their commands, components and Solr index."""

from flows.pipelines import Pipeline

PIPELINE = Pipeline(
    name="items",
    commands=("flows.items.commands.items:items", "flows.items.commands.components:components"),
    deployments="flows.items.deployments:deployments",
    doctor="flows.items.doctor:checks",
)
