from whymiss.cli.common import Annotations, Images, Json, Out, Split, finish
lazy from whymiss.boxes.stats import box_stats
lazy from whymiss.boxes.stats_output import write_stats
lazy from whymiss.datasets.labels import read_boxes
lazy from whymiss.datasets.pictures import check_pictures, digest_pictures
lazy from whymiss.output import Output


def run(
    annotations: Annotations, images: Images = None, split: Split = "all", out: Out = None, as_json: Json = False
) -> None:
    """Count the boxes of a data set, and the problems among them.

    \b
    Examples:
      whymiss stats instances_val2017.json --images val2017
      whymiss stats export.zip --out stats
    """
    table = read_boxes(annotations, images).split(split)
    if table.image_root:
        check_pictures(table)
        digest_pictures(table, only_possible_copies=True)
    stats = box_stats(table)
    with Output(out) as output:
        write_stats(stats, output)
    examples = {kind: problem.examples(5) for kind, problem in stats.problems.items()}
    finish(output, stats.summary() | {"examples": examples}, as_json)
