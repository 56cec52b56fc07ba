"""Following one person from picture to picture, and never taking another for them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..detection.person_detector import body_region, detect_people
from ..detection.pose_network import PoseLandmarks, pose_landmarks
from ..model.arrays import Bytes
from ..model.keypoint_layouts import KNOWN, ORDERS
from ..model.skeleton import opposite
from ..views.roi import Roi
from .reidentification import DIFFERENT, SAME, Appearance, Identity, separation

PRESENT = 0.5
# The keypoints' mean heat that finds a person, which a drawing on a mug falls short of; and that keeps track of one.
PLAIN, FAINT = 0.55, 0.3
MEMORY = 0.5  # seconds for which a person who was lost may be picked up faintly, and by their place more than colours
ONE_BODY = 0.15  # regions between two estimates of the same person
CLEARLY = 0.6  # of one distance between appearances: another under this is the better match
MOST_CANDIDATES, MOST_BYSTANDERS, MOST_PEOPLE = 4, 4, 8
RECHECK = 5  # pictures between searches for a better match, while the subject looks unlike themselves
ORDER = ORDERS["MediaPipe"]
USED = [index for index, name in enumerate(ORDER) if name in KNOWN]
_MIRRORED = [*(ORDER.index(opposite(name)) for name in ORDER), *range(len(ORDER), 39)]
_HIPS, _ABOVE = 33, 34  # the two landmarks that give the next frame's region


@dataclass(frozen=True)
class Candidate:
    region: Roi  # what the network was shown
    landmarks: PoseLandmarks
    appearance: Appearance

    @property
    def body(self) -> Roi:
        return body_region(self.landmarks.points[_HIPS], self.landmarks.points[_ABOVE])

    @property
    def heat(self) -> float:
        return float(self.landmarks.heat[USED].mean())


class SubjectTracker:
    """The subject is the one in a given region of the first picture, or the largest in the first that shows any.

    While they are lost, the bystanders are followed instead, so that none can walk into their place.
    """

    def __init__(self, start: Roi | None = None) -> None:
        self._start = start
        self.mistaken: list[tuple[float, float]] = []  # seconds, between which someone else proved to be followed
        self._subject: Identity | None = None
        self._bystanders: list[Identity] = []
        self._last_picture: Bytes | None = None  # that showed the subject
        self._count, self._previous, self._recognised = -1, -np.inf, -np.inf

    def track(self, picture: Bytes, time: float) -> Candidate | None:
        self._count += 1
        if self._subject is None:
            plain = (each for each in self._candidates(picture) if each.heat >= PLAIN)
            found = detect(picture, self._start) if self._start else next(plain, None)
            self._subject = Identity(found.body, found.appearance, time) if found else None
        elif found := self._follow(self._subject, picture, time) or self._find_again(self._subject, picture, time):
            self._subject.move(found.body, time)
        if found and self._subject:
            self._last_picture = picture
            if self._subject.distance(found.appearance, allow_shade=True) <= SAME:
                self._subject.learn(found.appearance)
                self._recognised = time
        self._previous = time
        return found

    def _follow(self, subject: Identity, picture: Bytes, time: float) -> Candidate | None:
        # The network is not symmetric, so every other frame is mirrored to favour neither side.
        found = detect(picture, subject.body, self._count % 2 == 1) if subject.time == self._previous else None
        if found is None or (distance := subject.distance(found.appearance, allow_shade=True)) > DIFFERENT:
            return None
        if distance > SAME and self._count % RECHECK == 0:
            # The network goes off with whoever passes in front.
            for other in self._candidates(picture):
                is_better = subject.distance(other.appearance) <= CLEARLY * SAME
                if is_better and other.heat >= PLAIN and separation(found.body, other.body) > ONE_BODY:
                    self.mistaken.append((self._recognised, time))
                    return other
        return found

    def _find_again(self, subject: Identity, picture: Bytes, time: float) -> Candidate | None:
        if subject.time == self._previous and self._last_picture is not None:
            for other in self._candidates(self._last_picture):
                if separation(subject.body, other.body) > ONE_BODY:
                    self._add_bystander(other, subject.time)
        for bystander in self._bystanders:
            found = detect(picture, bystander.body) if time - bystander.time <= MEMORY else None
            if found and bystander.distance(found.appearance) * CLEARLY <= subject.distance(found.appearance):
                bystander.move(found.body, time)
                bystander.learn(found.appearance)
        for candidate in self._candidates(picture):
            present = (each.body for each in self._bystanders if each.time == time)
            if any(separation(body, candidate.body) <= ONE_BODY for body in present):
                continue
            if self._is_subject(subject, candidate, time):
                return candidate
            if candidate.heat >= PLAIN and not subject.can_reach(candidate.body, time):
                self._add_bystander(candidate, time)
        return None

    def _is_subject(self, subject: Identity, candidate: Candidate, time: float) -> bool:
        distance, is_reached = subject.distance(candidate.appearance), subject.can_reach(candidate.body, time)
        if is_reached and time - subject.time <= MEMORY:
            is_clear = all(each.distance(candidate.appearance) > CLEARLY * distance for each in self._bystanders)
            return is_clear and subject.distance(candidate.appearance, allow_shade=True) <= DIFFERENT
        # Missing frames and a jerk of the camera put a person out of reach too, but where nobody stood before.
        if not is_reached and self._last_picture is not None and detect(self._last_picture, candidate.body):
            return False
        is_clear = all(distance < CLEARLY * each.distance(candidate.appearance) for each in self._bystanders)
        return is_clear and candidate.heat >= PLAIN and distance <= (SAME if is_reached else CLEARLY * SAME)

    def _add_bystander(self, found: Candidate, time: float) -> None:
        others = [each for each in self._bystanders if separation(each.body, found.body) > ONE_BODY]
        self._bystanders = [*others, Identity(found.body, found.appearance, time)][-MOST_BYSTANDERS:]

    def _candidates(self, picture: Bytes) -> Iterator[Candidate]:
        """The largest first, or the nearest to where the subject was. Far people show only in a part of the picture."""
        whole, (height, width) = Roi.whole(picture), picture.shape[:2]
        last = self._subject.body if self._subject else None
        slide = (self._count % 3 - 1) / 2 * (np.array([width, height]) - min(width, height))
        part = Roi(whole.centre + slide, min(width, height), 0)
        for within in (whole, replace(last, size=1.5 * last.size) if last and self._count % 2 else part):
            people = detect_people(picture, within)
            people.sort(key=lambda each: separation(last, each) if last else -each.size)
            for person in people[: MOST_CANDIDATES if last else 2]:
                if (rough := detect(picture, person)) and (found := detect(picture, rough.body)):
                    yield found


def people_in(picture: Bytes) -> list[Roi]:
    """Everyone who is plain to see, from left to right, each as the region in which the network finds them."""
    whole, side, found = Roi.whole(picture), min(picture.shape[:2]), list[Candidate]()
    slides = np.linspace(-0.5, 0.5, 5)[:, None] * (2 * whole.centre - side)
    for within in (whole, *(Roi(whole.centre + slide, side, 0) for slide in slides)):
        for person in detect_people(picture, within)[:MOST_PEOPLE]:
            each = (rough := detect(picture, person)) and detect(picture, rough.body)
            if each and each.heat >= PLAIN and all(separation(one.body, each.body) > ONE_BODY for one in found):
                found.append(each)
    return [each.region for each in sorted(found, key=lambda each: each.body.centre[0])]


def detect(picture: Bytes, region: Roi, mirrored: bool = False) -> Candidate | None:
    found = pose_landmarks(picture, region, mirrored)
    if mirrored:
        found = replace(found, **{name: getattr(found, name)[_MIRRORED] for name in ("points", "heat", "relative")})
    if found.presence >= PRESENT and found.heat[USED].mean() >= FAINT:
        return Candidate(region, found, Appearance.of(picture, found.points))
    return None
