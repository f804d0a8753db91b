apiVersion: v2
name: stackroom
description: Moves library and museum collections into preservation, on Prefect and Dask.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
