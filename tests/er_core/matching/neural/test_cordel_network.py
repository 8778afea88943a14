import torch

from er_core.matching.neural.cordel_network import CordelNetwork


def test_parameter_count_is_that_of_the_papers_table_iii():
    ten_columns = CordelNetwork(groups=20, dimension=300)
    assert sum(weights.numel() for weights in ten_columns.parameters()) == 713_730


def test_batched_product_equals_one_layer_for_each_group():
    network = CordelNetwork(groups=4, dimension=5)
    torch.nn.init.normal_(network.group_biases)
    sums = torch.randn(3, 4, 5)
    groups = [
        torch.relu(sums[:, at] @ network.group_weights[at] + network.group_biases[at]) for at in range(4)
    ]
    assert torch.allclose(network(sums), network.classifier(torch.cat(groups, dim=1)), atol=1e-5)
