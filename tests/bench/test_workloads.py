import pytest

from maxpool import PoolingError
from maxpool._bench import cuda, workloads
from maxpool._bench.workloads import Mode, Workload


def row(name):
    (workload,) = workloads.select([name])
    return workload


def test_every_row_fits_its_input_and_has_a_name_of_its_own():
    rows = workloads.load()
    assert not any(workload.pooling.has_empty_window for workload in rows)
    names = [workload.name for workload in rows] + list({workload.group for workload in rows})
    assert len(set(names)) == len(names)


def test_rows_and_groups_are_chosen_together_and_once():
    names = [workload.name for workload in workloads.select(["wide", "lenet", "spp13"])]
    assert names == ["lenet", "spp13", "keypoints", "mask49", "mask49-u8"]
    assert workloads.select(["all"]) == workloads.load()


def test_an_unknown_name_is_refused_with_the_groups():
    with pytest.raises(PoolingError, match="no row or group is called 'resnet'.*network, channels_last"):
        workloads.select(["resnet"])


@pytest.mark.parametrize(
    ("name", "input", "window", "output_shape"),
    [
        ("inception-cl", "8x480x14x14 channels-last", "k3 s1 p1 ceil", (8, 480, 14, 14)),
        ("resnet-i8", "1x64x112x112 int8", "k3 s2 p1", (1, 64, 56, 56)),
        ("dense-patches-d4", "1x48x256x256", "k2 s1 d4", (1, 48, 252, 252)),
        ("video-stem", "1x64x8x112x112", "k1x3x3 s1x2x2 p0x1x1", (1, 64, 8, 56, 56)),
        ("pyramid-bins", "16x256x13x13", "adaptive 4x4", (16, 256, 4, 4)),
        ("segnet", "1x64x360x480", "unpool k2 s2", (1, 64, 180, 240)),
    ],
)
def test_a_row_is_read_and_described(name, input, window, output_shape):
    workload = row(name)
    assert (workload.describe_input(), workload.describe_window()) == (input, window)
    assert workload.pooling.output_shape == output_shape


def test_the_bytes_moved_count_what_each_mode_reads_and_writes():
    workload = Workload("", (1, 1, 4, 4), (2,), (2,), dtype="bfloat16")
    assert [workload.bytes_moved(mode) for mode in Mode] == [32 + 8, 32 + 8 + 32, 2 * (32 + 8)]


def test_gpu_rows_get_training_batches_and_no_duplicates():
    rows = cuda.at_training_size(workloads.select(["lenet", "resnet-b1", "resnet-b32", "resnet-i8", "unet3d"]))
    assert [(workload.name, workload.shape[0]) for workload in rows] == [("lenet", 256), ("resnet-b1", 32)]
