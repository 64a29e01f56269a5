const {tissue, fit, expression} = data;
document.getElementById('summary').textContent = [
  tissue && `${whole(tissue.spots)} spots in ${tissue.slices.length} slice${tissue.slices.length > 1 ? 's' : ''}`,
  tissue && `${tissue.types.length} cell types`,
  fit && `${whole(fit.genes)} genes`,
  expression?.summary,
  `version ${data.version}`,
].filter(Boolean).join(' · ');

if (['partial', 'poor'].includes(fit?.reference_fit)) showReferenceFit(tissue, fit);
showDoubts();
if (expression?.tests.length) showTests(expression);
if (expression?.abundance?.tests.length) showAbundance(expression);
const choice = tissue?.slices.some((slice) => slice.channels) ? showMaps(tissue) : null;
if (fit) showFit(tissue, fit, choice);
if (choice) showEachType(tissue, choice);
if (choice && tissue.channels.upper) showIntervals(tissue, choice);
if (tissue) showComposition(tissue);
if (tissue?.niches) showNiches(tissue);
if (tissue && data.colocation) showColocation(tissue, data.colocation);
if (fit && choice) showMarkers(tissue, fit, choice);
if (fit?.embedding) showEmbedding(tissue, fit.embedding);
if (expression) showChains(expression);
