"""Import samples that other tools generated: parse their logs, label the samples, and run data checks.

`loader.read_run_part` reads one file, and `loader.import_run` combines the files of a run. The functions in between
return warnings with their result. Warnings and check evidence appear verbatim in `--json` output, under `remarks`.
"""
