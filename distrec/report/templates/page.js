setUpOverview();
setUpGallery();
setUpViewer();
setUpReview();
refresh();
// Coming back from another page, a browser may have filled the filters in again.
onpageshow = () => byId("viewer").open || refresh();
