import torch

from baselines.optimizers import Muon


def test_muon_steps_as_torchs_does(device):
    torch.manual_seed(0)
    starts = [torch.randn(shape, device=device) / 10 for shape in ((64, 96), (96, 64))]
    ours, theirs = ([torch.nn.Parameter(own.clone()) for own in starts] for _ in range(2))
    optimizers = Muon(ours, 0.5, "float32"), torch.optim.Muon(theirs, 0.01, 0.5, adjust_lr_fn="match_rms_adamw")
    optimizers[0].param_groups[0]["lr"] = 0.01
    for _ in range(4):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = b.grad = torch.randn_like(a)
        for optimizer in optimizers:
            optimizer.step()
    for start, a, b in zip(starts, ours, theirs, strict=True):
        assert (a - b).norm() < 0.03 * (b - start).norm()
