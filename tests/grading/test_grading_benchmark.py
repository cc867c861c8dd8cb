from benchmarks.grader import compare_graders, print_table


def test_false_accepts_and_rejects_are_counted_per_grader(capsys):
    rows = [
        {"source": "agreed", "gold": "2", "response": "So 2.", "correct": True},
        {"source": "mislabelled", "gold": "2", "response": "So 3.", "correct": True},
        {"source": "wrong", "gold": "2", "response": "So 4.", "correct": False},
    ]
    results = compare_graders({"sums": rows}, baseline=lambda row, bare: True)
    crucible_result, baseline_result = results["sums"]
    assert (crucible_result.false_accepts, crucible_result.false_rejects) == ([], ["mislabelled"])
    assert (baseline_result.false_accepts, baseline_result.false_rejects) == (["wrong"], [])
    print_table({"sums": rows}, results)
    assert "| sums | 3 | 0 / 1 | 1 / 0 |" in capsys.readouterr().out
