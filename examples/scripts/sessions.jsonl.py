"""Cuts each user's events into sessions, wherever half an hour passes between two."""

GAP_SECONDS = 30 * 60


def sessions(pair):
    user, events = pair
    session = None
    for event in sorted(events, key=lambda event: event["time"]):
        if session and event["time"] - session["end"] > GAP_SECONDS:
            yield session
            session = None
        session = session or {"user": user, "start": event["time"], "end": None, "pages": []}
        session["end"] = event["time"]
        session["pages"].append(event["page"])
    yield session


by_user = sc.jsonFile("events.jsonl").groupBy(lambda event: event["user"])
by_user.flatMap(sessions).sortBy(lambda session: (session["user"], session["start"]))
