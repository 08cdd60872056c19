"""A Dask cluster for tests that run side by side."""


def two_workers():
    from distributed import LocalCluster

    # Even without a dashboard, every scheduler would ask for port 8787.
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
