"""One 200x100 picture with a car at (20, 10, 60, 30), in each label format."""

import json

from PIL import Image

VOC = """<annotation><size><width>200</width><height>100</height></size>
<object><name>car</name><bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>30</ymax>
</bndbox></object>
</annotation>
"""
CVAT = """<?xml version="1.0" encoding="utf-8"?>
<annotations><image id="0" name="straße.jpg" width="200" height="100">
<box label="car" xtl="20" ytl="10" xbr="60" ybr="30"/>
</image></annotations>
"""
COCO = {
    "images": [{"id": 7, "file_name": "C:\\flights\\straße.jpg", "width": 200, "height": 100}],
    "annotations": [{"id": 1, "image_id": 7, "category_id": 3, "bbox": [20, 10, 40, 20]}],
    "categories": [{"id": 3, "name": "car"}],
}
LABELME = {
    "shapes": [{"label": "car", "points": [[60, 30], [20, 10]], "shape_type": "rectangle"}],
    "imagePath": "straße.jpg",
    "imageData": None,
}
FORMS = {
    "visdrone": {"annotations/straße.txt": "20,10,40,20,1,4,0,0,\n"},
    "voc": {"Annotations/straße.XML": VOC},
    "yolo": {"labels/straße.TXT": "1 0.2 0.2 0.2 0.2\n", "classes.txt": "bus\ncar\n"},
    "cvat": {"annotations.xml": CVAT},
    "coco": {"annotations/instances.json": json.dumps(COCO, indent=1)},
    "labelme": {"images/straße.json": json.dumps(LABELME, indent=1, ensure_ascii=False)},
}


def lay_out(root, files, pictures=("images/straße.JPG",), size=(200, 100), orientation=1):
    for name in [*files, *pictures]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (root / name).write_bytes(text.encode())
    exif = Image.Exif()
    exif[0x0112] = orientation
    for name in pictures:
        picture = Image.new("RGB", size)
        picture.paste("white", (20, 10, 60, 30))
        picture.save(root / name, exif=exif)
    return root


def boxes_of(dataset, digits=1):
    """Sorted (class name, x1, y1, x2, y2) for each picture's stem."""
    return {
        image.path.stem: sorted(
            (dataset.classes[i], *(round(v, digits) for v in box))
            for i, box in zip(image.labels.class_ids, image.labels.xyxy.tolist(), strict=True)
        )
        for image in dataset.images
    }
