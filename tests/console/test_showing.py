"""The rules of a showing, on made-up looks: those that a fake camera cannot time exactly."""

# Each look is its frame's number and its score against the look before. The hand was last closed in frame 10.
FOLLOW = """async (looks) => {
    const { Showing } = await import("./console/palms/showing.js");
    const showing = new Showing({ frames: 8, living: true }, 10);
    for (const [number, score] of looks) {
        const look = { usable: true, roi: [[0, 0], [9, 0], [9, 9], [0, 9]], frame: { number } };
        if (score !== null && !showing.accepts(look, score)) return "another hand";
        showing.add(look, { fit: true });
    }
    return showing.mustClose ? "must close" : showing.progress < 1 ? "filming" : showing.burst;
}"""

CASES = [
    ([(12, None), (18, 0.9)], "filming"),
    ([(12, None), (19, 0.9)], [6, 19]),
    ([(12, None), (14, 0.1), (21, 0.9)], [6, 21]),  # the first look caught it half open
    ([(12, None), (14, 0.9), (16, 0.1)], "another hand"),  # it had settled
    ([(12, None), (23, 0.1)], "another hand"),  # too long after the opening
    ([(46, None), (60, 0.9)], [6, 53]),  # 48 frames
    ([(47, None), (60, 0.9)], "must close"),
]


def test_a_living_burst_runs_from_the_closed_hand_through_one_palm_and_is_never_too_long(page):
    assert [page.evaluate(FOLLOW, [list(look) for look in looks]) for looks, _ in CASES] == [end for _, end in CASES]
