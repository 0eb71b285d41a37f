"""From a model file to the detector of its method."""

from dataclasses import dataclass, replace

from pydantic import ConfigDict, Field

from millsight.core.settings import Settings
from millsight.formats.models import Model
from millsight.slab import anomaly, network
from millsight.slab.familiarity import Familiar
from millsight.slab.method import Detection, Detector
from millsight.slab.view import View

GABOR_SVM = "gabor-svm"


class _Common(Settings):
    """What every method's manifest holds."""

    model_config = ConfigDict(extra="ignore")

    threshold: float = Field(gt=0, le=1)
    familiar: Familiar | None = None


@dataclass(frozen=True)
class _Wary:
    """A detector that also says when a view is unlike its training frames."""

    detector: Detector
    familiar: Familiar

    @property
    def threshold(self) -> float:
        return self.detector.threshold

    def detect(self, view: View) -> Detection:
        return replace(self.detector.detect(view), unfamiliar=self.familiar.difference(view))


def open_detector(model: Model) -> Detector:
    """The detector that a slab model describes. Refuses any other model, and a damaged one."""
    model.require(network.METHOD, anomaly.METHOD, GABOR_SVM)
    common = model.settings(_Common)
    detector: Detector
    if model.method == GABOR_SVM:
        from millsight.slab.gabor_svm import GaborSvm

        detector = GaborSvm(model)
    elif model.method == anomaly.METHOD:
        detector = anomaly.AnomalyDetector(model, common.threshold)
    else:
        detector = network.NetworkDetector(model, common.threshold)
    return _Wary(detector, common.familiar) if common.familiar else detector
