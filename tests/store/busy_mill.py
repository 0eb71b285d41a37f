"""Write into a store until killed, printing each slab's key, the time and the store's health."""

import sys
import time
from pathlib import Path

from millsight.store.evidence import SlabPictures
from millsight.store.settings import StoreSettings
from millsight.store.store import Store
from tests.store.samples import LINE, PATIENCE_S, fault, ok, slab_result

if __name__ == "__main__":
    folder, disk = Path(sys.argv[1]), sys.argv[2]
    with Store(folder, StoreSettings()) as store:
        setup = store.add_setup("digest", LINE)
        log = store.strip_log("F1", setup, 1)
        store.flush(PATIENCE_S)
        if disk == "fills":
            import resource

            # No file can grow past the database's present size, so its writes soon fail part-way.
            size = (folder / "millsight.db-wal").stat().st_size + 50_000
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        while True:
            now_s = time.time()
            log.add(now_s, ok(1))
            key = store.save_slab(slab_result("S", [fault()]), setup, now_s, SlabPictures.begin(folder))
            print(key, now_s, "ok" if store.health().ok else "failing", flush=True)
            time.sleep(0.07)
