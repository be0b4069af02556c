def test_only_commands_that_use_a_cluster_take_its_address(cli):
    for command in ("fit salt", "classify", "photoz", "predict", "simulate", "measure", "run", "reproduce"):
        assert "--scheduler" in cli(*command.split(), "--help").stdout
    for command in ("ingest", "import fits", "crossmatch", "select", "tune", "cosmology", "view", "sql"):
        assert "--scheduler" not in cli(*command.split(), "--help").stdout
        assert "--scheduler has no effect" in cli("--scheduler=anywhere", *command.split()).stderr
