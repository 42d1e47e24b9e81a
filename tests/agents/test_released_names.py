def test_the_first_manuals_import_gives_the_fused_learner():
    from critlab.agents.off_policy.td3 import Td3

    from critlab.agents.fused import td3

    assert Td3 is td3.Td3
