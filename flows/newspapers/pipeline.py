"""The parts of the newspapers pipeline, which makes publishers' PDFs into SIPs for Rosetta."""

from flows.pipelines import Pipeline

PIPELINE = Pipeline(
    name="newspapers",
    commands=("flows.newspapers.commands.group:newspapers", "flows.newspapers.commands.fairfax:fairfax"),
    settings="tasks.newspapers.settings:NewspaperSettings",
    deployments="flows.newspapers.deployments:deployments",
    doctor="flows.newspapers.doctor:checks",
    demo="flows.newspapers.demo:NewspaperDemo",
    desk="flows.newspapers.desk.part:NewspaperDesk",
    folders="flows.newspapers.upkeep.folders:NewspaperFolders",
    holdings="tasks.newspapers.holdings:NewspaperHoldings",
    folder_flags={
        "sorted": "The root of the <yyyyMMdd>/<code>/ folders.",
        "ready": "The root that Rosetta takes SIPs from.",
        "review": "The root for whatever needs a librarian.",
        "filed": "The root that ingested SIPs are filed in.",
    },
    folder_roles=("sorted", "ready", "review", "filed", "records"),
    after_restart="flows.newspapers.review.repackaging:repackage_restarted",
)
