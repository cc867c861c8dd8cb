const STUDIES = ["svamp", "svamp-big", "code", "code-big", "math500", "svamp-harnesses", "proof-judge", "target-random", "floorplan-random", "step-verifiers", "restarts"];
